"""The console: static files that the HTTP server sends, and that call the public API."""
