"""An HTTP/1.1 download handler that keeps whatever a browser would keep."""
