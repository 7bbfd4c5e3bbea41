"""One local page to see, question and correct a brain."""
