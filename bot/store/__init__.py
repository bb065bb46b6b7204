"""Every table and query. Imports run from `review` to `content`, `operating` and `engine`."""
