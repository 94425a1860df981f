"""`ksweep import`: writes inventories for the files of other harnesses. docs/importing.md describes them."""
