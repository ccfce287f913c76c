"""The HTML report. Only this package needs the export extra."""
