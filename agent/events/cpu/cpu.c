/* CPU time, and the other events that the kernel counts for each thread. */
#include <errno.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/text.h"
#include "events/cpu/cpu_counters.h"
#include "events/cpu/event_supply.h"
#include "events/cpu/own_symbols.h"
#include "events/event_source.h"
#include "events/sampling_signals.h"
#include "perf_events/event_name.h"
#include "sigsafe/handlers/cpu_signal.h"
#include "sigsafe/record/recorder.h"

#define CPU_CLOCK (&perf_events[0])

_Static_assert((int)MAX_PROFILES <= (int)CPU_MAX_EVENTS, "each profile may have an event of its own");

static struct choice {
    struct cpu_counters_plan plan;
    int refusal; /* why `cpu` is on timers */
} choices[CPU_MAX_EVENTS];
static struct perf_event named_events[CPU_MAX_EVENTS];

static uint8_t index_of(const struct event_run *run) {
    return (uint8_t)(run->source - FIRST_CPU_SOURCE);
}

static bool names_timers(const char *name) {
    return strcmp(name, "itimer") == 0 || strcmp(name, "ctimer") == 0;
}

static int check(const char *name, int64_t *interval, struct error *error) {
    if (strcmp(name, "cpu") == 0 || names_timers(name))
        return 0;
    struct perf_event parsed, *event = &parsed;
    if (perf_event_parse(name, own_symbols_find, event, error) < 0)
        return -EINVAL;
    if (*interval && *interval < event->shortest_interval)
        return error_set(error, EINVAL, "the interval is too short for %s; the shortest is %" PRId64, event->name,
                         event->shortest_interval);
    *interval = *interval ? *interval : event->usual_interval;
    return 0;
}

/* Excluding the kernel drops every tick inside a system call, so unless that is wanted, timers tell more of the truth.
 */
static struct choice choose_for_cpu(const struct event_run *run, struct buffer *notices) {
    bool is_ordered;
    int refusal = event_supply_probe(run->event_server, CPU_CLOCK, !run->all_user, &is_ordered);
    if (refusal)
        buffer_printf(notices, "sampling on CPU timers, without kernel frames: %s\n",
                      perf_event_explain(CPU_CLOCK, refusal));
    return (struct choice){{refusal ? NULL : CPU_CLOCK, !run->all_user, true, is_ordered && !refusal}, refusal};
}

static int plan_perf_event(const struct event_run *run, struct cpu_counters_plan *plan, struct error *error) {
    const struct perf_event *event = perf_event_find(run->name);
    if (!event && perf_event_parse(run->name, own_symbols_find, &named_events[index_of(run)], error) < 0)
        return -EINVAL;
    event = event ? event : &named_events[index_of(run)];
    bool with_kernel = event->happens_in_kernel || (!run->all_user && !event->access);
    *plan = (struct cpu_counters_plan){.event = event, .with_kernel = with_kernel};
    int result = event_supply_probe(run->event_server, event, plan->with_kernel, &plan->is_ordered);
    if ((result == -EACCES || result == -EPERM) && !event->happens_in_kernel && event != CPU_CLOCK) {
        plan->with_kernel = false;
        result = event_supply_probe(run->event_server, event, false, &plan->is_ordered);
    }
    if (result < 0)
        return error_set(error, -result, "the event %s is not available: %s", event->name,
                         perf_event_explain(event, result));
    return 0;
}

static int start(const struct event_run *run, struct profile_info *info, struct buffer *notices, struct error *error) {
    struct choice *choice = &choices[index_of(run)];
    int result = 0;
    *choice = (struct choice){.plan.may_use_timers = true};
    if (strcmp(run->name, "cpu") == 0)
        *choice = choose_for_cpu(run, notices);
    else if (!names_timers(run->name))
        result = plan_perf_event(run, &choice->plan, error);
    if (result < 0 || (result = sampling_signals_take(run->source, error)) < 0)
        return result;

    struct cpu_event *event = &cpu_signal.events[index_of(run)];
    event->source = run->source;
    event->interval = run->interval;
    event->counts_time = !choice->plan.event || choice->plan.event == CPU_CLOCK;
    event->drops_kernel_time = event->counts_time && !choice->plan.with_kernel;
    event->may_flood = choice->plan.event == &named_events[index_of(run)];
    char name[PROFILE_NAME_SIZE];
    text_copy_plain(name, sizeof name, run->name);
    if (event->counts_time)
        event_describe(info, run->name, "cpu", "nanoseconds", run->interval);
    else
        event_describe(info, name, name, "count", run->interval);
    event->is_on = true;
    cpu_counters_start(index_of(run), choice->plan);
    cpu_counters_order_events(index_of(run), run->event_server);
    return 0;
}

static void stop(const struct event_run *run) {
    struct cpu_event *event = &cpu_signal.events[index_of(run)];
    event->is_on = false;
    cpu_counters_stop(index_of(run), await_zero(&event->handlers));
    sampling_signals_release(run->source);
}

static void tick(const struct event_run *run, int64_t now_ns) {
    (void)now_ns;
    if (sampling_signals_keep(run->source))
        cpu_counters_restart_timers(index_of(run));
    cpu_counters_order_events(index_of(run), run->event_server);
}

/* Dense samples meet more classes that are about to be unloaded, so their names are read sooner. */
static int64_t tick_interval_ns(const struct event_run *run) {
    enum { DENSE_INTERVAL_NS = 1000000 };
    return run->interval < DENSE_INTERVAL_NS ? event_polling_interval_ns(run) : INT64_MAX;
}

static void append_sampler_note(struct cpu_counters_plan plan, int refusal, struct buffer *notes) {
    if (plan.event)
        buffer_printf(notes, "Sampler: perf_events (%s), %s.\n", plan.event->name,
                      plan.with_kernel ? "with kernel frames" : "user mode only");
    else
        buffer_printf(notes, "Sampler: per-thread CPU timers, without kernel frames%s%s.\n", refusal ? ": " : "",
                      refusal ? perf_event_explain(CPU_CLOCK, refusal) : "");
}

static void append_notes(const struct event_run *run, struct buffer *notes) {
    struct cpu_counters_plan plan = choices[index_of(run)].plan;
    append_sampler_note(plan, choices[index_of(run)].refusal, notes);
    sampling_signals_append_notes(run->source, notes);
    struct cpu_counters_tally tally = cpu_counters_tally(index_of(run));
    if (plan.is_ordered && tally.with_timer)
        buffer_printf(notes,
                      "%" PRIu64 " threads were sampled on CPU timers alone: they ended before their events came from "
                      "the launcher, or there were no descriptors to spare.\n",
                      tally.with_timer);
    else if (plan.event && tally.with_timer)
        buffer_printf(notes,
                      "%" PRIu64 " threads were sampled on CPU timers, to leave the application its descriptors.\n",
                      tally.with_timer);
    if (tally.without_kernel_frames)
        buffer_printf(notes, "%" PRIu64 " threads have no kernel frames: raise kernel.perf_event_mlock_kb.\n",
                      tally.without_kernel_frames);
    if (tally.unsampled)
        buffer_printf(notes,
                      "%" PRIu64 " threads were not sampled: %sraise the limits on open files and pending signals.\n",
                      tally.unsampled, plan.is_ordered ? "they ended before their events came, or else " : "");
}

static void append_list(int *event_server, struct buffer *text) {
    bool is_ordered;
    event_append_list_line(text, "cpu",
                           event_supply_probe(event_server, CPU_CLOCK, true, &is_ordered) == 0
                               ? "CPU time, from perf_events"
                               : "CPU time, from per-thread timers");
    event_append_list_line(text, "ctimer", "CPU time, from per-thread timers");
    event_append_list_line(text, "itimer", "the same as ctimer");
    if (*event_server < 0 && event_supply_is_filtered()) {
        event_append_list_line(text, "(perf events)",
                               "not tried, since a seccomp filter may kill for it; root can list them");
        return;
    }
    for (const struct perf_event *event = perf_events; event->name; event++)
        if (event_supply_probe(event_server, event, event->happens_in_kernel || event == CPU_CLOCK, &is_ordered) == 0)
            event_append_list_line(text, event->name, event->meaning);
    const struct perf_event breakpoint = {.name = "",
                                          .type = PERF_TYPE_BREAKPOINT,
                                          .usual_interval = 1,
                                          .access = HW_BREAKPOINT_X,
                                          .address = (uintptr_t)append_list,
                                          .offset_or_length = sizeof(long)};
    if (event_supply_probe(&(int){-1}, &breakpoint, false, &is_ordered) == 0)
        event_append_list_line(text, "FUNCTION, mem:SYMBOL", "who calls a native function, or touches memory");
}

const struct event_source cpu_source = {.check = check,
                                        .start = start,
                                        .stop = stop,
                                        .tick = tick,
                                        .tick_interval_ns = tick_interval_ns,
                                        .append_notes = append_notes,
                                        .append_list = append_list};
