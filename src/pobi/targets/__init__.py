"""Back ends. Each turns the IR into code for one kind of device."""
