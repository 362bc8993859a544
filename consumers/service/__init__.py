"""`serve --learn`: the host whose events and labels come over HTTP."""
