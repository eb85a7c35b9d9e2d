#pragma once

struct Row {
    float *cells;
    int length;
};

// Subtracts from each cell the mean of its row. The table and the rows are managed memory.
void centre(Row *rows, int count);
