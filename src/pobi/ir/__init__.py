"""The typed SSA form that front ends produce and targets consume."""
