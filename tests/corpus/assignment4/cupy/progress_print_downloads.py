# expect: copy-in-loop
import cupy as cp


def solve_heat(initial, diffusivity, dx, dt, steps):
    u = cp.array(initial)
    r = diffusivity * dt / dx**2
    history = []
    for it in range(steps):
        u[1:-1, 1:-1] += r * (
            u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        )
        if it % 5 == 0:
            history.append(u.get().max())  # blame
    print("peak temperatures", history)
    return u.get()
