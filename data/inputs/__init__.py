"""Users' own files and objects, as rows that each hold a molecule or a graph."""
