"""From folders, archives and URLs to shards, and from shards to batches."""
