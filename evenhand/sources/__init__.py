"""Where tables come from: files, databases, frames and generators."""
