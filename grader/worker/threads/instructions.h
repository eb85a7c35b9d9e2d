// Reads the x86-64 instruction at which a thread has trapped, and its registers.

#include <stdint.h>
#include <string.h>
#include <ucontext.h>

struct shape { int destination, lanes, is_double, is_conversion, is_arithmetic; };
static unsigned upper_registers;

static void locate_registers(void) {
    unsigned size, other, last;
    __asm__("cpuid" : "=a"(size), "=b"(upper_registers), "=c"(other), "=d"(last) : "a"(13), "c"(7));
}

// Of an SSE, AVX or AVX-512 instruction.
static struct shape decoded(const uint8_t *code) {
    enum { PS, PD, SS, SD } kind = PS;
    int map = 1, bytes = 16, high = 0, is_wide = 0;
    for (;; code++) {
        if (*code == 0x66) kind = PD;
        else if (*code == 0xF3) kind = SS;
        else if (*code == 0xF2) kind = SD;
        else if ((*code & 0xF0) == 0x40) high = *code >> 2 & 1;
        else if (!memchr("\x26\x2E\x36\x3E\x64\x65\x67", *code, 7)) break;
    }
    if (*code == 0xC5) {
        high = !(code[1] >> 7), bytes <<= code[1] >> 2 & 1, kind = code[1] & 3;
        code += 2;
    } else if (*code == 0xC4 || *code == 0x62) {
        int is_512 = *code == 0x62;
        high = !(code[1] >> 7) + 2 * (is_512 && !(code[1] & 16)), map = code[1] & 7;
        bytes <<= is_512 ? code[3] >> 5 & 3 : code[2] >> 2 & 1;
        kind = code[2] & 3, is_wide = code[2] >> 7;
        code += 3 + is_512;
    } else {
        map = code[1] == 0x38 ? 2 : code[1] == 0x3A ? 3 : 1;
        code += 1 + (map > 1);
    }
    int operation = code[0], is_scalar = kind >= SS, is_double = kind == PD || kind == SD;
    if (map == 2) is_double = is_wide, is_scalar = (operation & 9) == 9;  // multiply and add
    if (map == 3) is_double = operation & 1, is_scalar = operation == 10 || operation == 11;
    int is_conversion = map == 1 && operation == 0x5A;  // to the other precision
    int is_arithmetic = map == 1 ? !!memchr("\x51\x58\x59\x5C\x5E", operation, 5)
                                 : map == 2 && operation >= 0x96 && operation <= 0xBF;
    is_double ^= is_conversion;
    if (map == 1 && (operation == 0x7C || operation == 0x7D || operation == 0xD0))  // across lanes
        is_double = kind == PD, is_scalar = 0;
    int lanes = is_scalar ? 1 : bytes / (is_double ? 8 : 4);
    int destination = high << 3 | (code[1] >> 3 & 7);
    return (struct shape){destination, lanes, is_double, is_conversion, is_arithmetic};
}

// AVX-512 keeps its upper 16 registers further on in the saved state.
static char *result_of(const mcontext_t *machine, struct shape shape) {
    if (shape.destination < 16) return (char *)&machine->fpregs->_xmm[shape.destination];
    return (char *)machine->fpregs + upper_registers + 64 * (shape.destination - 16);
}

// One of the first 128 bits of the result.
static uint64_t lane(const mcontext_t *machine, struct shape shape, int number) {
    uint64_t value = 0, size = shape.is_double ? 8 : 4;
    memcpy(&value, result_of(machine, shape) + number * size, size);
    return value;
}

static int is_subnormal(const mcontext_t *machine, struct shape shape, int number) {
    uint64_t size = lane(machine, shape, number) << (shape.is_double ? 1 : 33);
    return size && !(size >> (shape.is_double ? 53 : 56));
}

static uint64_t whole_register(const mcontext_t *machine, int number) {
    static const int names[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI,
        REG_RDI, REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return machine->gregs[names[number]];
}

static int is_system_call(const mcontext_t *machine) {
    const uint8_t *code = (const uint8_t *)machine->gregs[REG_RIP];
    return code[0] == 0x0F && code[1] == 0x05;
}

// The address at which the next instruction would store the value by compare-and-swap, or 0.
static uint64_t swapped_into(const mcontext_t *machine, uint64_t value) {
    const uint8_t *code = (const uint8_t *)machine->gregs[REG_RIP];
    if (*code++ != 0xF0) return 0;
    int extension = (*code & 0xF0) == 0x40 ? *code++ : 0;
    if (*code++ != 0x0F || *code++ != 0xB1) return 0;
    int mode = *code >> 6, source = (extension & 4) << 1 | (*code >> 3 & 7), base = *code++ & 7;
    uint64_t stored = whole_register(machine, source), address = 0;
    if ((extension & 8 ? stored : (uint32_t)stored) != value) return 0;
    if (base == 4) {  // with a scaled index
        int index = (extension & 2) << 2 | (*code >> 3 & 7);
        if (index != 4) address = whole_register(machine, index) << (*code >> 6);
        base = *code++ & 7;
    } else if (!mode && base == 5) {
        address = (uint64_t)code + 4;  // relative to the next instruction
    }
    int has_base = mode || base != 5;
    if (has_base) address += whole_register(machine, (extension & 1) << 3 | base);
    int32_t offset = mode == 1 ? (int8_t)*code : 0;
    if (mode == 2 || !has_base) memcpy(&offset, code, 4);
    return address + offset;
}
