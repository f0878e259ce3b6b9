/**
 * Controls cprof from the JVM that it profiles: {@link cprof.Profiler} starts, dumps and stops a profile, and
 * {@link cprof.Labels} tags samples with what a thread is working on.
 */
package cprof;
