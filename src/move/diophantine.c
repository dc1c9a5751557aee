/* A depth-first search for a solution of a bounded linear Diophantine equation.
 *
 * What one term leaves of the sum must be within the other terms' reach, and a multiple of their
 * greatest common divisor. With the strides of sliced arrays, the first rule leaves few values for
 * the largest term, or the second leaves few for the smallest. Each step fixes whichever has fewer.
 */
#include "move/diophantine.h"

#include <stdbool.h>

/* The values first, first + step, and so on. */
struct candidates {
    uint64_t first, step, count;
};

static uint64_t gcd(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

/* By doubling, since C11 has no 128-bit product. `a` is below the modulus, and that below 2^63. */
static uint64_t multiply_modulo(uint64_t a, uint64_t b, uint64_t modulus)
{
    uint64_t product = 0;
    for (; b; b >>= 1) {
        product += b & 1 ? a : 0;
        product -= product >= modulus ? modulus : 0;
        a += a;
        a -= a >= modulus ? modulus : 0;
    }
    return product;
}

/* The extended Euclidean algorithm. The two are coprime. */
static uint64_t inverse_modulo(uint64_t value, uint64_t modulus)
{
    int64_t remainder = (int64_t)modulus, next_remainder = (int64_t)(value % modulus);
    int64_t factor = 0, next_factor = 1;
    while (next_remainder) {
        int64_t quotient = remainder / next_remainder;
        int64_t new_remainder = remainder - quotient * next_remainder;
        int64_t new_factor = factor - quotient * next_factor;
        remainder = next_remainder;
        factor = next_factor;
        next_remainder = new_remainder;
        next_factor = new_factor;
    }
    return (uint64_t)(factor < 0 ? factor + (int64_t)modulus : factor);
}

/* The values of a term's unknown that both rules allow. There is at least one other term. */
static struct candidates find_candidates(struct diophantine_term term,
                                         const struct diophantine_term *others, uint32_t count,
                                         uint64_t sum)
{
    uint64_t reach = 0, divisor = 0;
    for (uint32_t i = 0; i < count; i++) {
        reach += others[i].coefficient * others[i].bound;
        divisor = gcd(others[i].coefficient, divisor);
    }
    uint64_t low = sum > reach ? (sum - reach - 1) / term.coefficient + 1 : 0;
    uint64_t high = sum / term.coefficient < term.bound ? sum / term.coefficient : term.bound;
    uint64_t common = gcd(term.coefficient, divisor);
    uint64_t step = divisor / common;
    if (low > high || sum % common || !step)
        return (struct candidates){0};
    uint64_t residue =
        multiply_modulo(sum / common % step, inverse_modulo(term.coefficient / common, step), step);
    uint64_t first = low + (residue + step - low % step) % step;
    return (struct candidates){first, step, first > high ? 0 : (high - first) / step + 1};
}

/* NOLINTNEXTLINE(misc-no-recursion): one level for each term */
static enum diophantine_answer search(const struct diophantine_term *terms, uint32_t count,
                                      uint64_t sum, uint32_t *budget)
{
    if (count == 1)
        return sum % terms->coefficient == 0 && sum / terms->coefficient <= terms->bound
                   ? DIOPHANTINE_SOLVABLE
                   : DIOPHANTINE_UNSOLVABLE;
    if (*budget == 0)
        return DIOPHANTINE_UNDECIDED;
    --*budget;

    struct diophantine_term fixed = terms[count - 1];
    const struct diophantine_term *others = terms;
    struct candidates values = find_candidates(fixed, others, count - 1, sum);
    if (values.count > 1) {
        struct candidates of_smallest = find_candidates(terms[0], terms + 1, count - 1, sum);
        if (of_smallest.count < values.count) {
            fixed = terms[0];
            others = terms + 1;
            values = of_smallest;
        }
    }
    enum diophantine_answer answer = DIOPHANTINE_UNSOLVABLE;
    for (uint64_t i = 0; i < values.count && answer == DIOPHANTINE_UNSOLVABLE; i++) {
        uint64_t taken = fixed.coefficient * (values.first + i * values.step);
        answer = search(others, count - 1, sum - taken, budget);
    }
    return answer;
}

/* Puts the smallest coefficient first, and drops terms that are always 0. Returns how many stay. */
static uint32_t sort_terms(struct diophantine_term *terms, uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct diophantine_term term = terms[i];
        if (!term.coefficient || !term.bound)
            continue;
        uint32_t place = kept++;
        for (; place && terms[place - 1].coefficient > term.coefficient; place--)
            terms[place] = terms[place - 1];
        terms[place] = term;
    }
    return kept;
}

/* If the smaller term fills every gap between the larger's values, the two act as one. */
static bool absorb(struct diophantine_term *smaller, struct diophantine_term larger)
{
    uint64_t ratio = larger.coefficient / smaller->coefficient;
    if (larger.coefficient % smaller->coefficient || ratio > smaller->bound + 1)
        return false;
    smaller->bound += ratio * larger.bound;
    return true;
}

static uint32_t merge_terms(struct diophantine_term *terms, uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t into = 0;
        while (into < kept && !absorb(&terms[into], terms[i]))
            into++;
        if (into == kept)
            terms[kept++] = terms[i];
    }
    return kept;
}

enum diophantine_answer diophantine_solve(struct diophantine_term *terms, uint32_t count,
                                          uint64_t sum, uint32_t *budget)
{
    count = merge_terms(terms, sort_terms(terms, count));
    if (count == 0)
        return sum == 0 ? DIOPHANTINE_SOLVABLE : DIOPHANTINE_UNSOLVABLE;
    return search(terms, count, sum, budget);
}
