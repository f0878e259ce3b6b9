/* Lets the build link a room on its own: see cmake/rooms.cmake. */
int main(void) {
    return 0;
}
