"""Reading tables and JSON files as people save them, in constant memory."""
