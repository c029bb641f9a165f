#ifndef TINYVM_VM_H
#define TINYVM_VM_H

#include <stdio.h>

#include "driver.h"

enum { REGISTERS = 16, LONGEST_PROGRAM = 1024, DEEPEST_CALL = 64 };

/* Operands: r is an integer register, t a tensor register, n a number, l a label. The result is first. */
#define OPCODES(X)                                                                              \
  X(SET, "set", "rn") X(ADD, "add", "rrr") X(ADDI, "addi", "rrn") X(MUL, "mul", "rrr")          \
  X(MULI, "muli", "rrn") X(XOR, "xor", "rrr") X(ANDI, "andi", "rrn") X(SHRI, "shri", "rrn")     \
  X(JUMP, "jump", "l") X(JZ, "jz", "rl") X(JLT, "jlt", "rrl") X(CALL, "call", "l")              \
  X(RET, "ret", "") X(HALT, "halt", "") X(PRINT, "print", "r") X(NEW, "new", "tnn")             \
  X(FILL, "fill", "tn") X(RANDOM, "random", "tr") X(ARGMAX, "argmax", "rt") X(SUM, "sum", "t")

typedef enum {
#define X(name, spelling, operands) OP_##name,
  OPCODES(X)
#undef X
  OP_KERNEL
} Opcode;

typedef struct {
  Opcode opcode;
  int kernel, line;
  int32_t operand[3];
} Instruction;

typedef struct {
  int count;
  Instruction code[LONGEST_PROGRAM + 1];
} Program;

/* Each returns false after printing what went wrong, and on which line. */
bool assemble(FILE *text, Program *program);
bool execute(const Program *program, const Driver *driver);

#endif
