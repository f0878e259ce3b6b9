package cprof;

/** The agent could not be loaded, or refused a request. The message names the cause. */
public final class ProfilerException extends RuntimeException {
    private static final long serialVersionUID = 1;

    ProfilerException(String message, Throwable cause) {
        super(message, cause);
    }
}
