"""The request side: which files and instructions the model is shown, and how."""
