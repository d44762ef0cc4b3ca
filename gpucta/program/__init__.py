"""The .pgm command language: its grammar and its interpreter."""
