# expect: right
from numba import guvectorize


@guvectorize(["void(float64[:],float64[:,:],float64[:])"], "(d),(n,d)->()", target="cuda")
def pot(p, P, o):
    s = 0.0
    for j in range(P.shape[0]):
        r = (p[0] - P[j, 0]) ** 2 + (p[1] - P[j, 1]) ** 2 + (p[2] - P[j, 2]) ** 2
        if r > 0:
            s += r**-0.5
    o[0] = -s / P.shape[0]


def calculate_potential(position):
    return pot(position, position)
