"""The routes with which users see and delete their own account."""
