"""Where blocks take effect."""
