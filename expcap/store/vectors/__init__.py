"""Embeddings and Milvus. A project that has not turned Milvus on imports none of this. See docs/milvus.md."""
