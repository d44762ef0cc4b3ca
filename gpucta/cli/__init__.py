"""The command line. It holds no method."""
