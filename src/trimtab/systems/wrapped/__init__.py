"""For build systems that can't be told what to add, or asked what they do: trimtab watches their commands."""
