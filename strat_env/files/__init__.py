"""Reading users' tables and TOML files, as they are really saved. Nothing here knows of the model."""
