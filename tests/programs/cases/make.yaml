needs: {programs: [make, cc, ar], apt: [make, gcc, libc6-dev]}
given: |
  printf '#include <stdio.h>\nint twice(int);\nint main(void) { printf("%%d\\n", twice(21)); }\n' > main.c
  echo 'int twice(int n) { return 2 * n; }' > twice.c
  printf 'app: main.o twice.o\n\t$(CC) -o $@ $^\nclean:\n\trm -f app *.o\n' > Makefile
  touch -d 2001-01-01Z *
cases:
  build:
    run: make -s -j2 && ./app
    prints: "42"
  nothing-to-do:
    given: make -s
    run: make
    prints: is up to date
  only-what-changed:
    given: make -s && touch -d 2002-01-01Z *.o app && touch -d 2003-01-01Z twice.c
    run: make
    prints: twice.o twice.c
  clean:
    given: make -s
    run: make clean
  libraries:
    run: |
      cc -shared -fPIC -o libtwice.so.1 twice.c && ln -s libtwice.so.1 libtwice.so
      cc -g main.c -L. -ltwice -o app && LD_LIBRARY_PATH=. ./app
      cc -c twice.c && ar rcsD libtwice.a twice.o
    prints: "42"
  compile-error:
    given: echo 'int broken(void) { return absent; }' >> twice.c
    run: make -s twice.o
    exit_code: 2
    prints: undeclared
  threads-and-shared-memory:
    run: |
      cc -x c -fopenmp -o sum - <<'END'
      #include <fcntl.h>
      #include <semaphore.h>
      #include <stdio.h>
      #include <unistd.h>
      int main(void) {
          char name[32];
          long sum = 0;
          #pragma omp parallel for reduction(+:sum)
          for (int i = 0; i < 100; i++) sum += i;
          sprintf(name, "/sum-%d", getpid());
          printf("%ld %d\n", sum, sem_open(name, O_CREAT, 0600, 1) != SEM_FAILED && !sem_unlink(name));
      }
      END
      ./sum
    prints: 4950 1
