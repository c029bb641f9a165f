#include <stdlib.h>
#include <string.h>

#include "log.h"
#include "vm.h"

enum { LONGEST_NAME = 32 };

static const char SPACE[] = " ,\t\r\n";

static const struct {
  const char *spelling, *operands;
} forms[] = {
#define X(name, spelling, operands) {spelling, operands},
    OPCODES(X)
#undef X
};

typedef struct {
  char labels[LONGEST_PROGRAM + 1][LONGEST_NAME]; /* by instruction: the label that marks it */
  char targets[LONGEST_PROGRAM][LONGEST_NAME];    /* by instruction: the label that it names */
} Names;

static bool fail(int line, const char *problem, const char *word) {
  fprintf(stderr, "line %d: %s '%s'\n", line, problem, word);
  return false;
}

static const char *choose_form(const char *word, Instruction *instruction) {
  for (int opcode = 0; opcode < OP_KERNEL; opcode++) {
    instruction->opcode = (Opcode)opcode;
    if (!strcmp(forms[opcode].spelling, word)) return forms[opcode].operands;
  }
  instruction->opcode = OP_KERNEL;
  instruction->kernel = kernel_find(word);
  if (instruction->kernel < 0) return NULL;
  return kernel_at(instruction->kernel)->inputs == 1 ? "tt" : "ttt";
}

static bool read_instruction(const char *name, Instruction *instruction, char *target) {
  const char *form = choose_form(name, instruction);
  if (!form) return fail(instruction->line, "no instruction", name);
  for (int i = 0; form[i]; i++) {
    char *word = strtok(NULL, SPACE), *end;
    if (!word) return fail(instruction->line, "too few operands for", name);
    if (form[i] == 'l') {
      snprintf(target, LONGEST_NAME, "%s", word);
      continue;
    }
    bool is_register = form[i] != 'n';
    long value = strtol(word + is_register, &end, 0);
    if (*end || (is_register && (word[0] != form[i] || value < 0 || value >= REGISTERS)))
      return fail(instruction->line, "bad operand", word);
    instruction->operand[i] = (int32_t)value;
  }
  return !strtok(NULL, SPACE) || fail(instruction->line, "too many operands for", name);
}

static bool resolve_labels(Program *program, const Names *names) {
  for (int i = 0; i < program->count; i++) {
    if (!names->targets[i][0]) continue;
    int at = 0;
    while (at <= program->count && strcmp(names->labels[at], names->targets[i])) at++;
    if (at > program->count) return fail(program->code[i].line, "no label", names->targets[i]);
    program->code[i].operand[2] = at;
  }
  return true;
}

bool assemble(FILE *text, Program *program) {
  static Names names;
  memset(&names, 0, sizeof names);
  char buffer[256];
  program->count = 0;
  for (int line = 1; fgets(buffer, sizeof buffer, text); line++) {
    buffer[strcspn(buffer, "#")] = 0;
    char *word = strtok(buffer, SPACE);
    if (!word) continue;
    int at = program->count, length = (int)strlen(word);
    if (at == LONGEST_PROGRAM) return fail(line, "the program is too long at", word);
    if (word[length - 1] == ':') {
      snprintf(names.labels[at], LONGEST_NAME, "%.*s", length - 1, word);
      continue;
    }
    program->code[at] = (Instruction){.line = line};
    if (!read_instruction(word, &program->code[at], names.targets[at])) return false;
    program->count++;
  }
  program->code[program->count] = (Instruction){.opcode = OP_HALT};
  LOG("assembler: %d instructions", program->count);
  return resolve_labels(program, &names);
}
