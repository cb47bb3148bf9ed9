display_name: Keys
