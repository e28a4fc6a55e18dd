"""Pure decisions. Nothing here touches the network, the store or the clock."""
