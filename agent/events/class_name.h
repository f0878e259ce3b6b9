/* class_name.h: the leaf of an allocation or a lock. */
#ifndef CPROF_EVENTS_CLASS_NAME_H
#define CPROF_EVENTS_CLASS_NAME_H
#include <jni.h>

enum { CLASS_NAME_SIZE = 512 };

/* Spells "[Ljava/lang/String;" as "java.lang.String[]". What does not fit is cut. */
void class_name_spell(const char *signature, char name[CLASS_NAME_SIZE]);
/* For any Java thread that is in native code. */
void class_name_of(jclass class, char name[CLASS_NAME_SIZE]);

#endif
