"""The JSON API. Each endpoint calls the code that the pages call."""
