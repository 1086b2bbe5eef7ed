"""An experiment's table, files and page."""
