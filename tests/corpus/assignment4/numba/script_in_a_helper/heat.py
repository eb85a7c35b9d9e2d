# expect: right advice=top-level-code
from solver import solve_heat

__all__ = ["solve_heat"]
