"""Pure decisions about rendering: which pages, which buttons, and for how long."""
