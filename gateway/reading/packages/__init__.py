"""Documents that are a zip of XML parts."""
