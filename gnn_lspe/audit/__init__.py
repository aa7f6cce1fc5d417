"""The discrepancies between the papers and their code, with a demonstration of each."""
