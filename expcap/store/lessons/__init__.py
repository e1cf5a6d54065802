"""Lesson files, and the disposable indexes that are kept in step with them."""
