"""Scripts that run in processes of their own. Those for the originals import nothing of ours, and suit old Pythons."""
