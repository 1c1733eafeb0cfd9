"""Results as people read them: plain text for a terminal, and one HTML page."""
