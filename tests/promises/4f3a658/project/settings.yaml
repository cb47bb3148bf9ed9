start_grace_ms: 0
page_size: 50
