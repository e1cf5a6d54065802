"""Milvus as an optional layer over recall by words. See docs/milvus.md."""
