#include "vm.h"

#include <inttypes.h>

#include "log.h"

static const char *run_kernel(const Instruction *instruction, Tensor *tensors, const Driver *driver) {
  const Kernel *kernel = kernel_at(instruction->kernel);
  const int32_t *operand = instruction->operand;
  Operands operands = {&tensors[operand[0]], &tensors[operand[1]], &tensors[operand[kernel->inputs]]};
  if (operands.out == operands.a || operands.out == operands.b) return "the result needs its own tensor";
  if (!kernel->shape(&operands)) return "shapes don't fit";
  const char *error = driver->dispatch(kernel, &operands);
  LOG_TENSOR(kernel->name, operands.out);
  return error;
}

bool execute(const Program *program, const Driver *driver) {
  uint64_t r[REGISTERS] = {0};
  Tensor t[REGISTERS] = {{0}};
  int returns[DEEPEST_CALL], depth = 0, next = 0;
  const char *error = NULL;
  const Instruction *now;
  do {
    now = &program->code[next++];
    int32_t a = now->operand[0], b = now->operand[1], c = now->operand[2];
    LOG("vm: line %d, opcode %d, operands %d %d %d", now->line, now->opcode, a, b, c);
    switch (now->opcode) {
      case OP_SET: r[a] = (uint64_t)b; break;
      case OP_ADD: r[a] = r[b] + r[c]; break;
      case OP_ADDI: r[a] = r[b] + (uint64_t)c; break;
      case OP_MUL: r[a] = r[b] * r[c]; break;
      case OP_MULI: r[a] = r[b] * (uint64_t)c; break;
      case OP_XOR: r[a] = r[b] ^ r[c]; break;
      case OP_ANDI: r[a] = r[b] & (uint64_t)c; break;
      case OP_SHRI: r[a] = r[b] >> (c & 63); break;
      case OP_JUMP: next = c; break;
      case OP_JZ: next = r[a] ? next : c; break;
      case OP_JLT: next = r[a] < r[b] ? c : next; break;
      case OP_CALL:
        if (depth == DEEPEST_CALL) error = "calls nest too deeply";
        else returns[depth++] = next, next = c;
        break;
      case OP_RET:
        if (depth) next = returns[--depth];
        else error = "nothing to return to";
        break;
      case OP_HALT: break;
      case OP_PRINT: printf("%" PRIu64 "\n", r[a]); break;
      case OP_NEW:
        if (!tensor_resize(&t[a], b, c)) error = "can't make a tensor of that shape";
        break;
      case OP_FILL: tensor_fill(&t[a], (float)b); break;
      case OP_RANDOM: tensor_randomize(&t[a], r[b]); break;
      case OP_ARGMAX: r[a] = (uint64_t)tensor_argmax(&t[b]); break;
      case OP_SUM: printf("%.7g\n", tensor_sum(&t[a])); break;
      case OP_KERNEL: error = run_kernel(now, t, driver); break;
    }
  } while (!error && now->opcode != OP_HALT);
  for (int i = 0; i < REGISTERS; i++) tensor_release(&t[i]);
  if (error) fprintf(stderr, "line %d: %s\n", now->line, error);
  return !error;
}
