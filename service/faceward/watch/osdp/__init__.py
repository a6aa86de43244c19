"""Makes a door a card reader on the OSDP bus of an access controller."""
