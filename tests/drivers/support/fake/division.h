/* Makes a source divide floats as badly as OpenCL allows, which is by 2.5 ulp. Each `a / b` becomes
 * `a / FAKE_NUDGED(b)`. That moves a float by one ulp, and so the quotient by up to two before it is
 * rounded. It leaves other types, and constant expressions of integers, as they are. */

/* The first argument is the operator that moves a divisor, and the second that which moves a root. */
static const char NUDGES[] =
    "#define FAKE_STEP(x) _Generic((x), float: 0x1.fffffep-1f, float2: 0x1.fffffep-1f, \\\n"
    "  float3: 0x1.fffffep-1f, float4: 0x1.fffffep-1f, float8: 0x1.fffffep-1f, \\\n"
    "  float16: 0x1.fffffep-1f, default: (char)1)\n"
    "#define FAKE_NUDGED(x) ((x) %c FAKE_STEP(x))\n"
    "#define FAKE_ROOT(x) (sqrt(x) %c FAKE_STEP(x))\n";

static int is_word(char c) { return isalnum((unsigned char)c) || c == '_'; }

static const char *past_space(const char *at) { return at + strspn(at, " \t\n\\"); }

/* `at` is an opening bracket. */
static const char *past_brackets(const char *at) {
  int depth = 0;
  do depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
  while (*++at && depth > 0);
  return at;
}

/* A name with its members, or a number. */
static const char *past_word(const char *at) {
  const int is_number = isdigit((unsigned char)*at);
  for (;; at++) {
    const int is_sign = is_number && (*at == '-' || *at == '+') && strchr("eEpP", at[-1]);
    if (!is_word(*at) && *at != '.' && *at != '#' && !is_sign) return at;
  }
}

/* The end of the operand that starts at `at`: signs and casts, then a primary and what follows it. */
static const char *past_operand(const char *at) {
  while (*at && strchr("-+*&!~", *at)) at = past_space(at + 1);
  if (*at == '(') {
    at = past_brackets(at);
    if (is_word(*at)) return past_operand(at);
  }
  for (;;) {
    const char *next = *at == '(' || *at == '[' ? past_brackets(at)
                       : !strncmp(at, "->", 2)  ? at + 2
                                                : past_word(at);
    if (next == at) return at;
    at = next;
  }
}

static void rewrite(FILE *out, const char *at, const char *end) {
  while (at < end) {
    const char *next = at + 1;
    if (!strncmp(at, "//", 2) || !strncmp(at, "#if", 3) || !strncmp(at, "#elif", 5)) {
      next = at + strcspn(at, "\n");
    } else if (!strncmp(at, "/*", 2) || *at == '"') {
      const char *closer = *at == '"' ? "\"" : "*/", *close = strstr(at + 1, closer);
      next = close ? close + strlen(closer) : end;
    } else if (!strncmp(at, "sqrt(", 5)) {
      fputs("FAKE_ROOT", out), at += 4;
      continue;
    } else if (is_word(*at)) {
      while (is_word(*next)) next++;
    } else if (*at == '/') {
      const char *start = past_space(at + 1 + (at[1] == '=')), *stop = past_operand(start);
      fprintf(out, "%.*s%s", (int)(start - at), at, stop > start ? "FAKE_NUDGED(" : "");
      rewrite(out, start, stop);
      fputs(stop > start ? ")" : "", out);
      at = stop;
      continue;
    }
    fwrite(at, 1, next - at, out);
    at = next;
  }
}

/* The caller frees it. */
static char *with_errors(const char *source, enum errs errs) {
  char *text = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&text, &size);
  fprintf(out, NUDGES, errs == LOW ? '/' : '*', errs == LOW ? '*' : '/');
  rewrite(out, source, source + strlen(source));
  fclose(out);
  return text;
}
