"""One trunk, with input encoders and heads, and a thin file per task and model."""
