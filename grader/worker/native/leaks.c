
// ---- Memory that has run out, for host_leaks.py. This follows harness.c.

enum { MODEST = 256 << 20 };  // a request for less fails only because so much is held already

// C code seldom tests for NULL, and its crash would hide the cause.
static void *or_give_up(void *pointer, size_t size) {
    return pointer || size >= MODEST ? pointer : (void *)grade_enter("grade_no_memory", (word[]){size});
}

// new. The C++ library throws where we cannot see the line, so that is noted first.
void *__wrap__Znwm(size_t size) {
    void *pointer = malloc(size ? size : 1);
    if (pointer) return pointer;
    grade_enter("__cxa_throw", (word[]){0});
    return ((void *(*)(size_t))dlsym(dlopen(library, RTLD_NOW | RTLD_NOLOAD), "_Znwm"))(size);
}

// The call whose arrays hold most: its offset, their bytes, and whether it has most of the fences,
// and so more arrays than can be listed.
void grade_holder(word found[3]) {
    for (struct fence *fence = fences; fence < fences + used; fence++) {
        word bytes = 0, count = 0;
        for (struct fence *other = fence; fence->caller && other < fences + used; other++)
            if (other->caller == fence->caller && !other->is_freed) bytes += other->size, count++;
        if (bytes > found[1]) found[0] = fence->caller, found[1] = bytes, found[2] = count > FENCES / 2;
    }
}
