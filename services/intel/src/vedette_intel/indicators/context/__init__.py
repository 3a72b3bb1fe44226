"""Why a value matters: what imports say of it, and analysts' tags and notes."""
