float after(__global float *cells, int i)
{
    return cells[i + 1];
}
