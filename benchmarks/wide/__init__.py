"""Every job that users run, on small and large inputs, beside its fastest peer."""
